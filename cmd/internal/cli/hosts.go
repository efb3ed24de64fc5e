package cli

import (
	"os"
	"strings"

	"github.com/ibkit/ibkit/smp"
)

// HostNames returns the names that a HOSTS argument stands for. The argument is a file
// if it is "-", has a slash or names a file that exists. Otherwise it is Slurm's list.
func HostNames(arg string) ([]string, error) {
	if info, err := os.Stat(arg); arg == "-" || strings.Contains(arg, "/") || err == nil && !info.IsDir() {
		return Read(arg, smp.ReadHostList)
	}
	return smp.ParseHostList(arg)
}
