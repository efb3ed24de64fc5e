package smp

import "time"

// FreshFor is how long after [Subnet.Seen] a sweep assumes that no LID has moved to
// another port. That is long enough for the discovery and the path query of the largest
// subnet.
const FreshFor = time.Minute
