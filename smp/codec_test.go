package smp_test

import (
	"testing"

	"github.com/ibkit/ibkit/internal/wiretest"
	"github.com/ibkit/ibkit/smp"
)

func FuzzCodecs(f *testing.F) { wiretest.Fuzz(f, wiretest.All(smp.Attributes())...) }
