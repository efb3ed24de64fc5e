// Package ibmad is the base of ibkit: InfiniBand's value types, the header of a
// management datagram (MAD), and the [Client] that sends every request.
//
// Open a [Transport] with package umad (a real port), ibsim or sim, and wrap it
// with [NewClient]. The client is safe for concurrent use and paces its callers,
// so the way to go fast is to run many goroutines on one client, or a [Pipeline].
// Packages smp, sa and pma give typed access to the standard attributes;
// [Client.Do] sends anything else, and [Client.Listen] receives requests.
package ibmad

//go:generate go run ../internal/codecgen
