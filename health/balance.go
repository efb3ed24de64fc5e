package health

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// balance compares the busiest link with what our own routing would make of it.
func balance(f *Facts) ([]Finding, error) {
	const farWorse = 2
	switch {
	case f.Routing == nil || f.Tables == nil:
		return nil, errNoTables
	case len(f.Tables.Adaptive()) > 0:
		return nil, errAdaptive
	case f.Routing.Unreachable > 0:
		return nil, errors.New("some paths are not known to arrive, so the loads on the links are not the real ones")
	}
	now := f.Routing.Busiest()
	least, err := lft.LeastBusiest(f.Subnet)
	if err != nil || now.Paths == 0 || now.Paths < farWorse*least {
		return nil, err
	}
	best, comparison, err := reachableLoad(f.Subnet, least)
	if best == 0 || now.Paths < farWorse*best {
		return nil, err
	}
	ratio := float64(now.Paths) / float64(best)
	return []Finding{{
		Port: now.Port, Advice: "try another routing engine, or give OpenSM the tables of ibkit route compute",
		Figures: Figures{"paths": float64(now.Paths), "usual_paths": float64(best), "ratio": ratio},
		Message: fmt.Sprintf("the busiest link carries %d paths, %.1f times as many as %s", now.Paths, ratio, comparison),
	}}, nil
}

// reachableLoad returns the paths on the busiest link under a good routing, and words
// for that routing. Routing the largest subnets takes longer than all other checks
// together, so for those it takes the lower bound, which on a tree is close.
func reachableLoad(subnet *smp.Subnet, least int64) (paths int64, comparison string, _ error) {
	const maxEntries = 20_000_000 // in all tables: about 14,000 hosts
	if len(slices.Collect(subnet.Switches()))*int(subnet.MaxLID()) > maxEntries {
		if !subnet.Levels().IsTree {
			return 0, "", errors.New("the subnet is large and no tree; compare with ibkit route check --engine auto")
		}
		return least, "if they were spread evenly", nil
	}
	tables, err := lft.Route(subnet, lft.WithAuto())
	if tables == nil {
		return 0, "", err
	}
	result, err := tables.Check()
	if result == nil {
		return 0, "", err
	}
	return result.Busiest().Paths, "with our own routing", nil
}
