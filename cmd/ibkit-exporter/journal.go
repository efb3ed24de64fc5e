package main

import (
	"time"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/pma"
)

// journal logs the outcome of each sweep.
type journal struct {
	json    bool
	fault   cli.Fault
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
	j.fault.Tell(err)
	if !j.json {
		return
	}
	line := struct {
		Time    time.Time `json:"time"`
		Ports   int       `json:"ports"`
		Seconds float64   `json:"seconds"`
		MADs    uint64    `json:"mads"`
		Error   string    `json:"error,omitempty"`
	}{Time: time.Now()}
	if err != nil {
		line.Error = err.Error()
	}
	if s != nil {
		line.Ports, line.Seconds, line.MADs = len(s.Ports), s.Duration.Seconds(), s.MADs.Sent
	}
	// The writer keeps a failure, and cli.Main reports it.
	_ = cli.PrintJSON(line)
	_ = cli.Stdout.Flush()
}
