package cli

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/health"
)

// Checking holds the flags that the commands of package health share.
type Checking struct {
	*Live
	pmKeys *ClassKeys
	wait   time.Duration
}

// CheckingFlags adds --wait, the flags of a live fabric, and those for the PM_Key.
func CheckingFlags(flags *pflag.FlagSet, wait time.Duration) *Checking {
	c := new(Checking)
	flags.DurationVar(&c.wait, "wait", wait, "least `TIME` between the two readings of the counters")
	c.Live, c.pmKeys = LiveFlags(flags), PMKeyFlags(flags)
	return c
}

// Options reads the files that the flags name.
func (c *Checking) Options() ([]health.Option, error) {
	if c.wait < 0 {
		return nil, Usagef("--wait must not be below zero")
	}
	mKeys, mErr := c.Keys()
	pmKeys, pmErr := c.pmKeys.Read()
	names, namesErr := c.Names()
	return []health.Option{
		health.WithWait(c.wait), health.WithNames(names), health.WithKeys(mKeys), health.WithPMKeys(pmKeys),
		health.WithProgress(Progress),
	}, errors.Join(mErr, pmErr, namesErr)
}

// Outcome returns the error that gives a report's exit status.
func Outcome(report *health.Report) error {
	switch {
	case report.Faulty():
		return ErrFound
	case !report.OK():
		return errors.New("found no fault, but could not check everything")
	}
	return nil
}
