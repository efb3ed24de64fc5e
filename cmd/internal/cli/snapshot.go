package cli

import (
	"errors"
	"io"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// The readers here take a snapshot of "ibkit health --save" in place of the file that they
// are named for. Hand them to [Read].

// orSnapshot reads a file with read, or takes from a snapshot what stands for that file.
func orSnapshot[T any](r io.Reader, read func(io.Reader) (T, error), take func(*health.Facts) (T, error)) (T, error) {
	r, isSnapshot := lines.SniffSnapshot(r)
	if !isSnapshot {
		return read(r)
	}
	facts, err := health.Load(r)
	if err != nil {
		var none T
		return none, err
	}
	return take(facts)
}

// Topology is a subnet from a file.
type Topology struct {
	*smp.Subnet
	Snapshot *health.Facts // nil unless the file is one
}

// ReadTopologyFacts is like [ReadTopology], and keeps the rest of a snapshot.
func ReadTopologyFacts(r io.Reader) (Topology, error) {
	return orSnapshot(r, func(r io.Reader) (Topology, error) {
		subnet, err := dump.ReadTopology(r)
		return Topology{Subnet: subnet}, err
	}, func(facts *health.Facts) (Topology, error) { return Topology{facts.Subnet, facts}, facts.SubnetError() })
}

// ReadTopology is like [dump.ReadTopology].
func ReadTopology(r io.Reader) (*smp.Subnet, error) {
	topology, err := ReadTopologyFacts(r)
	return topology.Subnet, err
}

// ReadPlan is like [dump.ReadCablingPlan].
func ReadPlan(r io.Reader) (*dump.CablingPlan, error) {
	return orSnapshot(r, dump.ReadCablingPlan, func(facts *health.Facts) (*dump.CablingPlan, error) {
		plan := dump.NewCablingPlan(facts.Subnet)
		plan.File = lines.NameOf(r)
		return plan, facts.SubnetError()
	})
}

// ReadLFTs is like [dump.ReadLFTs], and prints its warnings.
func ReadLFTs(r io.Reader) ([]*dump.LFT, error) {
	return orSnapshot(r, func(r io.Reader) ([]*dump.LFT, error) { return Warned(dump.ReadLFTs(r)) },
		func(facts *health.Facts) ([]*dump.LFT, error) { return SnapshotLFTs(facts, lines.NameOf(r)) })
}

// SnapshotLFTs returns the forwarding tables of the snapshot in a file, for [lft.Fit].
func SnapshotLFTs(facts *health.Facts, name string) ([]*dump.LFT, error) {
	tables := facts.Tables.Dump()
	if len(tables) == 0 {
		return nil, lacks(facts, name, health.TopicTables, "forwarding tables")
	}
	if adaptive := facts.Tables.Adaptive(); len(adaptive) > 0 {
		Warn("%s: %s adaptively, so the tables do not show all ways that packets take", name,
			words.Count(len(adaptive), "switch routes", "switches route"))
	}
	for _, table := range tables {
		table.File = name
	}
	return tables, nil
}

// LoadTables is like [lft.Load].
func LoadTables(r io.Reader, subnet *smp.Subnet) (*lft.Tables, []*dump.Error, error) {
	tables, err := ReadLFTs(r)
	if err != nil {
		return nil, nil, err
	}
	return lft.Fit(tables, subnet)
}

// LoadMulticast is like [lft.LoadMulticast].
func LoadMulticast(r io.Reader, subnet *smp.Subnet) (_ *lft.Multicast, warnings []*dump.Error, _ error) {
	tables, err := orSnapshot(r, func(r io.Reader) (tables *lft.Multicast, err error) {
		tables, warnings, err = lft.LoadMulticast(r, subnet)
		return tables, err
	}, func(facts *health.Facts) (*lft.Multicast, error) {
		if facts.Multicast == nil {
			return nil, lacks(facts, lines.NameOf(r), health.TopicMulticast, "multicast tables")
		}
		return lft.RestoreMulticast(facts.Multicast.Dump(), subnet)
	})
	return tables, warnings, err
}

func lacks(facts *health.Facts, name string, topic health.Topic, what string) error {
	if why := facts.Gaps[topic]; why != nil {
		what += ": " + why.Error()
	}
	return &dump.Error{File: name, Err: errors.New("the snapshot has no " + what)}
}

// Warned prints the warnings of a reader, and returns its other results.
func Warned[T any](loaded T, warnings []*dump.Error, err error) (T, error) {
	for _, warning := range warnings {
		Warn("%v", warning)
	}
	return loaded, err
}
