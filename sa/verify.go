package sa

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Verify asks the SA whether a port still has its LID, and sends no SMP. If another
// port has it, or none, the error matches [smp.ErrWrongNode].
func Verify(ctx context.Context, client *ibmad.Client, port *smp.Port) error {
	if port == nil || port.Node == nil {
		return errors.New("there is no port to verify")
	}
	lid := port.LID()
	if !lid.IsUnicast() {
		return ibmad.ErrNoLID
	}
	record, err := Get(ctx, client, &NodeRecord{LID: lid})
	switch {
	case errors.Is(err, StatusNoRecords):
		return fmt.Errorf("%w: the SA does not list LID %d", smp.ErrWrongNode, lid)
	case err != nil:
		return err
	case record.PortGUID != port.GUID:
		return fmt.Errorf("%w: the SA has port %v at LID %d", smp.ErrWrongNode, record.PortGUID, lid)
	}
	return nil
}
