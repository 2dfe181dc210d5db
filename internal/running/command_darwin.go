package running

import "strings"

// CommandOf describes the process that has this id now, or returns ErrGone.
func CommandOf(pid int) (Command, error) {
	facts, err := inspect(pid)
	if err != nil {
		return Command{}, err
	}
	start := startOf(pid)
	if len(start.args) == 0 {
		start.args = []string{""}
	}
	return Command{PID: pid, Parent: facts.parent, Args: start.args, environment: start.environment, terminal: facts.terminal}, nil
}

// Commands lists this user's processes whose program's name holds a word.
func Commands(word string) (commands []Command) {
	for _, process := range Own() {
		if !strings.Contains(process.Name, word) {
			continue
		}
		if c, err := CommandOf(process.PID); err == nil {
			commands = append(commands, c)
		}
	}
	lsofDirectories(commands)
	return commands
}
