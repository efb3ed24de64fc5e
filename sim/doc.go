// Package sim simulates an InfiniBand subnet inside the process, so that code
// written for a real one can be tested without hardware.
//
// [FatTree], [Torus] and [Random] build a topology; any other *smp.Subnet will do as
// well. [New] brings it to life, and [Subnet.Attach] gives a transport for an
// [ibmad.Client], through which its devices answer SMPs, performance requests and
// SA queries. A test arranges the subnet with methods such as [Subnet.SetCounter],
// [Subnet.SetSL] and [Subnet.Kill], makes single requests go wrong with
// [Subnet.Intercept], and sees what arrived with [Subnet.Record]. [Subnet.Serve] lets
// other programs use it in ibsim's place, OpenSM and the diagnostic tools too.
//
// Inside [testing/synctest], timeouts take no real time. Like net/http/httptest, the
// package panics on a mistake in the test itself, such as a port that is not there.
package sim
