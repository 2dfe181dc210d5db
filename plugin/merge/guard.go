package merge

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/plugin/codemap"
	"github.com/lacode-dev/lacode/plugin/internal/realpath"
)

// A Guard checks tool calls. It covers what the permission table cannot: an
// agent's own rules, symlinks and unknown tools. Its refusals also tell the
// model what to do instead.
type Guard struct {
	// MapDir, unless it is empty, is written by the cartographer alone.
	MapDir string `json:"map_dir"`
	// Confined names the cartographer, if it is lacode's own. It may only read, and write the map.
	Confined string `json:"confined"`
	// Enforce keeps the build agent from reading anything but the map.
	Enforce bool `json:"enforce"`
}

// A Call is an agent's use of a tool, on absolute paths.
type Call struct {
	Agent string   `json:"agent"`
	Tool  string   `json:"tool"`
	Paths []string `json:"paths"`
}

// Refusal is the message with which to refuse a call, or "" to leave it to opencode.
func (g Guard) Refusal(c Call) string {
	reads := slices.Contains([]string{"read", "glob", "grep", "list"}, c.Tool)
	edits := slices.Contains([]string{"edit", "write", "multiedit", "patch", "apply_patch"}, c.Tool)
	switch {
	case g.Confined != "" && c.Agent == g.Confined && !reads && (!edits || !all(c.Paths, g.isMapFile)):
		return fmt.Sprintf("%s can only read the project and write these files in %s, through no link: %s.", codemap.Writer, g.MapDir, strings.Join(codemap.Files(), ", "))
	case g.MapDir != "" && c.Agent != codemap.Writer && edits && slices.ContainsFunc(c.Paths, g.inMap):
		return "Only " + codemap.Writer + " writes the context map. Leave it as it is, and say in your reply what belongs in it."
	case g.Enforce && c.Agent == builder && reads && (c.Tool != "read" || !all(c.Paths, g.inMap)):
		return "Reading and searching are delegated here. Ask the " + explorer + " subagent for what you need."
	}
	return ""
}

// all reports whether there is at least one path, and holds is true of each.
func all(paths []string, holds func(string) bool) bool {
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool { return !holds(path) })
}

// inMap reports whether path is inside a context map. It recognises any
// project's map by the folder's name, and this project's through links too.
func (g Guard) inMap(path string) bool {
	return strings.Contains(filepath.Clean(path)+"/", "/"+codemap.Folder+"/") ||
		g.MapDir != "" && strings.HasPrefix(realpath.Of(path)+"/", realpath.Of(g.MapDir)+"/")
}

// isMapFile reports whether a write to path would reach one of the map's files.
// It follows links, since a repository can aim one at any file. The map's
// folder may itself be a link, but not one that leaves the project.
func (g Guard) isMapFile(path string) bool {
	file, folder := realpath.Of(path), realpath.Of(g.MapDir)
	project := realpath.Of(strings.TrimSuffix(g.MapDir, "/"+codemap.Folder))
	inProject := strings.HasPrefix(folder+"/", strings.TrimSuffix(project, "/")+"/")
	return inProject && slices.Contains(codemap.Files(), filepath.Base(path)) && file == filepath.Join(folder, filepath.Base(path))
}
