package main

import (
	"time"

	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/pma"
)

// journal tells of the sweeps. A fault that lasts is told once.
type journal struct {
	json    bool
	last    string
	polling bool
}

func (j *journal) note(s *pma.Snapshot, err error) {
	if s != nil && j.polling != (s.Polling != nil) {
		j.polling = !j.polling
		if j.polling {
			cli.Warn("no notices, so changes show only in the sweeps: %v", s.Polling)
		} else {
			cli.Warn("notices arrive again")
		}
	}
	text := ""
	if err != nil {
		text = err.Error()
	}
	switch text {
	case j.last:
	case "":
		cli.Warn("every port is read again")
	default:
		cli.Warn("%s", text)
	}
	j.last = text
	if !j.json {
		return
	}
	line := struct {
		Time    time.Time `json:"time"`
		Ports   int       `json:"ports"`
		Seconds float64   `json:"seconds"`
		MADs    uint64    `json:"mads"`
		Error   string    `json:"error,omitempty"`
	}{Time: time.Now(), Error: text}
	if s != nil {
		line.Ports, line.Seconds, line.MADs = len(s.Ports), s.Duration.Seconds(), s.MADs.Sent
	}
	// The writer keeps a failure, and cli.Main reports it.
	_ = cli.PrintJSON(line)
	_ = cli.Stdout.Flush()
}
