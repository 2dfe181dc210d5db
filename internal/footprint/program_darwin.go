package footprint

// unmapProgram does nothing here: macOS does not count a program's clean pages in its footprint.
func unmapProgram() {}
