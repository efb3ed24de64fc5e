package pma

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// visit is one sweep's business with one agent: a switch, or one port of a host.
type visit struct {
	pass  *pass
	agent *agent
	end   *smp.Port
	ports []*smp.Port

	unlisted bool // a monitor knows the agent from an earlier subnet than the pass's

	prepared bool
	failure  error        // why the agent was given up on
	toClear  []CounterSet // for each of the ports
	readAt   time.Time    // when reading began, if there is anything to clear
}

// result is a reading, if that has a Port, or an error, or one after the other.
type result struct {
	reading Reading
	err     *smp.NodeError
}

// prepare does, once, what must come before the first counter is read.
func (v *visit) prepare(ctx context.Context) {
	if !v.prepared {
		v.prepared, v.failure = true, v.reach(ctx)
	}
}

// unprepare makes prepare start afresh, unless the agent was given up on.
func (v *visit) unprepare() {
	if v.failure == nil {
		v.prepared = false
	}
}

func (v *visit) reach(ctx context.Context) (err error) {
	p, a, lid := v.pass, v.agent, v.end.LID()
	switch {
	case !lid.IsUnicast():
		return ibmad.ErrNoLID
	case p.subnet.PortByLID(lid) != v.end && !v.unlisted:
		return fmt.Errorf("%w: another port has LID %d too, and either may answer", smp.ErrDuplicateLID, lid)
	}
	if !p.trusted {
		if err := verifyBySMP(ctx, p.client, v.end); err != nil {
			return err
		}
	}
	if a.target, err = locate(ctx, p.client, p.sls, lid); err != nil {
		return err
	}
	return a.probe(ctx)
}

// verifyBySMP makes sure that an end port's LID leads to it.
func verifyBySMP(ctx context.Context, client *ibmad.Client, end *smp.Port) error {
	return smp.Verify(ctx, client, smp.ByLID(end.LID()).WithKey(end.Address().Key), end)
}

// read reads the ports. Its results are the sum, the ports, and why some are missing.
func (v *visit) read(ctx context.Context) []result {
	if v.prepare(ctx); v.failure != nil {
		return []result{{err: v.end.Errorf("%w", v.failure)}}
	}
	if v.pass.clear != 0 {
		v.readAt = time.Now()
	}
	results := make([]result, len(v.ports))
	v.failure = v.eachPort(ctx, results, func(i int) error { return v.readPort(ctx, v.ports[i], false, &results[i].reading) })
	if v.pass.clear != 0 {
		v.toClear = make([]CounterSet, len(results))
		for i := range results {
			if results[i].err == nil {
				v.toClear[i] = v.pass.clear & results[i].reading.Counters.present
			}
		}
	}
	if v.failure != nil {
		return append(results, result{err: v.end.Errorf("given up on: %w", v.failure)})
	}
	if !v.wantsSum(results) {
		return results
	}
	var sum result
	if err := v.readPort(ctx, v.end, true, &sum.reading); err != nil {
		sum.err = v.end.Errorf("sum of all ports: %w", err)
	}
	return append([]result{sum}, results...)
}

// clear clears what read has found, and returns the failures.
func (v *visit) clear(ctx context.Context) []result {
	// Well above the wait for a node of the same batch that has just died.
	const maxAge = 30 * time.Second

	if v.failure != nil {
		return nil
	}
	results := make([]result, len(v.ports))
	err := v.eachPort(ctx, results, func(i int) error {
		if age := time.Since(v.readAt); age > maxAge {
			return fmt.Errorf("not cleared, since that would lose the counts of the %v since it was read", age.Round(time.Second))
		}
		if err := v.agent.clear(ctx, v.ports[i].Num, v.toClear[i]); err != nil {
			return fmt.Errorf("not cleared: %w", err)
		}
		return nil
	})
	if err != nil {
		return append(results, result{err: v.end.Errorf("given up on: %w", err)})
	}
	return results
}

// eachPort calls do for each port, and puts the ports' errors in the results. It
// stops at an error that the other ports would have too, and returns that.
func (v *visit) eachPort(ctx context.Context, results []result, do func(i int) error) error {
	return fanout.Each(ctx, len(v.ports), fanout.PerDevice, func(i int) error {
		err := do(i)
		if status, ok := errors.AsType[ibmad.Status](err); ok && status&ibmad.StatusBusy == 0 {
			results[i].err = v.ports[i].Errorf("%w", err)
			return nil
		}
		return err
	})
}

// readPort reads a port, or the sum. If only the counters that were to explain an
// error fail, it gives both a reading and an error.
func (v *visit) readPort(ctx context.Context, port *smp.Port, sum bool, r *Reading) error {
	p, num := v.pass, port.Num
	if sum {
		num = AllPorts
	}
	possible := ^CounterSet(0)
	if (p.counters|p.onError)&FECCounters != 0 && (port.Peer == nil || port.Link().Speed < smp.FDR) {
		possible = ^FECCounters
	}
	if err := v.agent.read(ctx, num, p.counters&possible, &r.Counters); err != nil {
		return err
	}
	r.Port, r.Sum, r.Time, r.Capabilities, r.thresholds = port, sum, time.Now(), v.agent.caps, p.thresholds
	if p.onError == 0 || !r.HasErrors() {
		return nil
	}
	more := p.onError &^ DetailCounters
	for counter := range r.Errors() {
		more |= p.onError & counter.Details()
	}
	return v.agent.read(ctx, num, more&possible, &r.Counters)
}

// wantsSum reports whether a sum is asked for, and a true one would have errors.
func (v *visit) wantsSum(results []result) bool {
	if !v.pass.sums || v.end.Node.Type != smp.Switch || !v.agent.caps.Has(CapAllPortSelect) {
		return false
	}
	var total Counters
	for i := range results {
		for counter, value := range results[i].reading.Counters.In(ErrorCounters) {
			sum := total.counts[counter]
			total.Put(counter, Value{Count: sum + min(value.Count, math.MaxUint64-sum)})
		}
	}
	return v.pass.thresholds.Exceeded(&total) != 0
}
