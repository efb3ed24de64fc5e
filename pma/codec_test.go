package pma_test

import (
	"testing"

	"github.com/ibkit/ibkit/internal/wiretest"
	"github.com/ibkit/ibkit/pma"
)

func FuzzCodecs(f *testing.F) { wiretest.Fuzz(f, wiretest.All(pma.Attributes())...) }
