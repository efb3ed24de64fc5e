package ibmad

import "time"

// The settings of a client that was given no options.
const (
	// DefaultTimeout is the wait for the first attempt. With the default retries
	// the last attempt waits 1 s, and a dead device is given up on after 2.6 s.
	DefaultTimeout = 200 * time.Millisecond
	// DefaultRetries makes five attempts in all.
	DefaultRetries = 4
	// DefaultMaxSMPs is the most SMPs in flight.
	DefaultMaxSMPs = 64
)

// Option changes a setting of a [Client].
type Option func(*settings)

type settings struct {
	timeout time.Duration
	retries int
	maxSMPs int
	saKey   Key
}

// WithTimeout sets how long the first attempt at a request waits for its reply.
// Each retry waits half as long again. Zero or less keeps [DefaultTimeout].
func WithTimeout(d time.Duration) Option {
	return func(s *settings) {
		if d > 0 {
			s.timeout = d
		}
	}
}

// WithRetries sets how many times an unanswered request is sent again.
func WithRetries(n int) Option {
	return func(s *settings) { s.retries = max(n, 0) }
}

// WithMaxSMPs sets how far the window of SMPs in flight may grow. The limit of
// two to an address stays. Zero or less keeps [DefaultMaxSMPs].
func WithMaxSMPs(n int) Option {
	return func(s *settings) {
		if n > 0 {
			s.maxSMPs = n
		}
	}
}

// WithSAKey sets the key that package sa puts in each request to the subnet
// administrator. An SA that requires its key drops most queries without it.
// Every SA drops a query with a wrong key.
func WithSAKey(key Key) Option {
	return func(s *settings) { s.saKey = key }
}

// SAKey returns the key from [WithSAKey], or zero.
func (c *Client) SAKey() Key {
	if c == nil {
		return 0
	}
	return c.saKey
}
