// Ibkit diagnoses, monitors and configures InfiniBand subnets. "ibkit --help" lists
// its commands, and each that talks to a fabric takes --demo:
//
//	ibkit health --demo
package main

import (
	"github.com/ibkit/ibkit/cmd/internal/cli"
)

func main() { cli.Main(newRoot()) }
