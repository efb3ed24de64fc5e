package smp

import "time"

// FreshFor is how long after [Subnet.Seen] a sweep takes each LID to be still its
// port's: long enough for the discovery and the path query of the largest subnet.
const FreshFor = time.Minute
