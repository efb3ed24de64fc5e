package sa_test

import (
	"testing"

	"github.com/ibkit/ibkit/internal/wiretest"
	"github.com/ibkit/ibkit/sa"
)

func FuzzCodecs(f *testing.F) { wiretest.Fuzz(f, wiretest.All(sa.Attributes(), new(sa.Header))...) }
