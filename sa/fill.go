package sa

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/smp"
)

// ErrNotFilled comes inside a [*smp.PartialError] when a cache could not get all
// paths ahead of time. The cache can be used: each miss asks the SA.
var ErrNotFilled = errors.New("the path cache was not filled")

// Fill gets the path to every port with one query, and replaces the SA's earlier
// answers. It is for a program that will visit most of the subnet. With an LMC, it
// gets only each port's base LID, and the other LIDs are asked for on a miss.
//
// If the table arrives cut, is refused, or has not come after 3 s, Fill asks LID by
// LID as well. If the SA gives only single paths, Fill cannot learn which LIDs are
// in use. The error then matches [ErrNotFilled], and the SA's earlier answers are
// dropped. [Cache.FillDuring] takes the LIDs from the subnet, and so works with such
// an SA too.
//
// After any other error the cache is as it was, and misses still ask the SA.
func (c *Cache) Fill(ctx context.Context) error {
	const op = "fill the path cache"

	_, err := c.fetch(ctx, destination{})
	if errors.Is(err, errNoTable) {
		return &smp.PartialError{Op: op, Err: fmt.Errorf("%w: %w", ErrNotFilled, err)}
	} else if err != nil {
		return fmt.Errorf("%s: %w", op, err)
	}
	return nil
}

// Discover runs [smp.Discover] on the cache's client, and fills the cache meanwhile,
// as [Cache.FillDuring] does.
func (c *Cache) Discover(ctx context.Context, options ...smp.Option) (*smp.Subnet, error) {
	return c.FillDuring(ctx, func(ctx context.Context) (*smp.Subnet, error) {
		return smp.Discover(ctx, c.client, options...)
	})
}

// FillDuring fills the cache while find gets the subnet, and returns what find does.
// If no table of paths has come after 3 s, it asks for the path to each of the
// subnet's ports. If that fails too, the cache is as it was, and the subnet comes
// with a [*smp.PartialError] that matches [ErrNotFilled] and the cause.
func (c *Cache) FillDuring(ctx context.Context, find func(context.Context) (*smp.Subnet, error)) (*smp.Subnet, error) {
	if find == nil {
		return nil, smp.ErrNoSubnet
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ports := &pendingSubnet{found: make(chan struct{})}
	filled := make(chan error, 1)
	go func() {
		_, err := c.fetch(ctx, destination{ports: ports})
		filled <- err
	}()
	subnet, err := find(ctx)
	if subnet == nil {
		return nil, err
	}
	ports.set(subnet)
	fillErr := <-filled
	if fillErr == nil {
		return subnet, err
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	unread := smp.PartialError{Op: "discover", Err: err}
	if partial, ok := errors.AsType[*smp.PartialError](err); ok {
		unread = *partial
	}
	unread.Err = errors.Join(unread.Err, fmt.Errorf("%w: %w", ErrNotFilled, fillErr))
	return subnet, &unread
}

// awaitFill waits for the Fill that is under way, and reports whether there was one.
// A miss that got no answer calls it, because an SA that is working on a table may
// answer nothing else.
func (c *Cache) awaitFill(ctx context.Context) bool {
	c.mu.Lock()
	fill := c.filling
	c.mu.Unlock()
	if fill == nil {
		return false
	}
	select {
	case <-fill.done:
	case <-ctx.Done():
	case <-time.After(DefaultTableTimeout): // avoids a deadlock if FillDuring's find caused the miss
	}
	return true
}

// pendingSubnet is the ports of a subnet that is still being found.
type pendingSubnet struct {
	found  chan struct{} // closed once isBase is set
	isBase []bool        // for each LID, whether a port's LIDs start there
}

func (p *pendingSubnet) set(subnet *smp.Subnet) {
	p.isBase = make([]bool, int(subnet.MaxLID())+1)
	for port := range subnet.EndPorts() {
		if lid := port.LID(); lid.IsUnicast() && int(lid) < len(p.isBase) {
			p.isBase[lid] = true
		}
	}
	close(p.found)
}
