package health

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/internal/wholefile"
	"github.com/ibkit/ibkit/qos"
)

// readOptions reads the files that say what to gather, and what to compare it with.
func (c *command) readOptions() ([]health.Option, error) {
	mKeys, mErr := c.live.Keys()
	pm, pmErr := c.pmKeys.Read()
	vendor, vendorErr := c.vendorKeys.Read()
	names, namesErr := c.live.Names()
	plan, planErr := readIf(c.planFile, cli.ReadPlan)
	conf, confErr := readIf(c.partitionsFile, func(r io.Reader) (*dump.PartitionConf, error) {
		return cli.Warned(dump.ReadPartitions(r))
	})
	policy, policyErr := readIf(c.policyFile, readPolicy)
	earlier, err := readIf(c.sinceFile, func(r io.Reader) (*health.Facts, error) {
		return health.Load(r, health.WithNames(names))
	})
	options := []health.Option{
		health.WithWait(c.wait), health.WithNames(names),
		health.WithKeys(mKeys), health.WithPMKeys(pm), health.WithVendorKeys(vendor),
		health.WithPlan(plan), health.WithPartitions(conf), health.WithPolicy(policy), health.WithEarlier(earlier),
	}
	if c.saveFile != "" {
		err = errors.Join(err, health.CanSave(c.saveFile))
	}
	if c.saveFile != "" || c.qosSwitches != health.DefaultQoSSwitches {
		options = append(options, health.WithQoS(c.qosSwitches))
	}
	return options, errors.Join(mErr, pmErr, vendorErr, namesErr, planErr, confErr, policyErr, err)
}

// readPolicy refuses a policy with errors, since OpenSM then gives out other SLs than the file's.
func readPolicy(r io.Reader) (*qos.Policy, error) {
	policy, err := qos.ReadPolicy(r)
	if err != nil {
		return nil, err
	}
	for _, f := range policy.Findings() {
		if f.Severity == qos.Error {
			return nil, &dump.Error{File: f.File, Line: f.Line, Err: errors.New(f.Message + " (ibkit policy has more)")}
		}
	}
	return policy, nil
}

// readIf reads a file if a flag has named one.
func readIf[T any](name string, read func(io.Reader) (T, error)) (none T, _ error) {
	if name == "" {
		return none, nil
	}
	return cli.Read(name, read)
}

func (c *command) save(facts *health.Facts, report *health.Report) error {
	// The comparison fails if our own link is down, for example. Saving then would leave
	// the next run nothing to compare with.
	if slices.Contains(report.Unread, health.TopicEarlier) && filepath.Clean(c.saveFile) == filepath.Clean(c.sinceFile) {
		cli.Warn("%s is kept, since this run could not be compared with it", c.saveFile)
		return nil
	}
	if why := facts.Gaps[health.TopicQoS]; facts.QoS == nil && why != nil && c.live.Topology == "" {
		cli.Warn("the snapshot has no QoS tables: %v", why)
	}
	return facts.SaveFile(c.saveFile)
}

// writePage replaces an earlier page, but no other file.
func writePage(name string, report *health.Report) error {
	if ext := strings.ToLower(filepath.Ext(name)); ext == ".html" || ext == ".htm" {
		return wholefile.Replace(name, report.WriteHTML)
	}
	return wholefile.Create(name, report.WriteHTML)
}
