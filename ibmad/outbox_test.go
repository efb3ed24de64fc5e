package ibmad_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
)

// batcher is a fake that takes batches, each when it is let, and refuses LID 13.
type batcher struct {
	*fake
	let     chan struct{}
	batches int
}

func (b *batcher) Is(t ibmad.Transport) bool { return t == ibmad.Transport(b) }

func (b *batcher) SendBatch(packets []ibmad.Packet, refused func(ibmad.Packet, error)) {
	<-b.let
	b.batches++
	for _, p := range packets {
		if p.Peer.LID == 13 {
			refused(p, io.ErrShortWrite)
		} else {
			_ = b.Send(p)
		}
	}
}

func TestBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &batcher{fake: newFake(answerAtOnce), let: make(chan struct{})}
		client := ibmad.NewClient(b)
		defer client.Close()
		var wg sync.WaitGroup
		ask := func(ctx context.Context, lid ibmad.LID, want error) {
			wg.Go(func() {
				reply, err := client.Do(ctx, get(ibmad.ClassPMA, lid, ibmad.Modifier(lid)))
				if !errors.Is(err, want) || err == nil && echoed(reply) != ibmad.Modifier(lid) {
					t.Errorf("LID %d: got %v, want %v", lid, err, want)
				}
			})
			synctest.Wait()
		}
		ask(t.Context(), 1, nil) // the others gather behind it
		cancelled, cancel := context.WithCancel(t.Context())
		ask(cancelled, 2, context.Canceled)
		ask(t.Context(), 13, io.ErrShortWrite)
		for lid := range ibmad.LID(50) {
			ask(t.Context(), 100+lid, nil)
		}
		cancel()
		synctest.Wait()
		close(b.let)
		wg.Wait()
		if sent := len(b.queries()); sent != 51 || b.batches != 2 {
			t.Errorf("sent %d in %d batches; a cancelled request must stay unsent", sent, b.batches)
		}
	})
}

// guard is a user's wrapper, which knows nothing of batches.
type guard struct{ *batcher }

var errGuarded = errors.New("guarded")

func (guard) Send(ibmad.Packet) error { return errGuarded }

func TestAWrapperSeesEveryRequest(t *testing.T) {
	client := ibmad.NewClient(guard{&batcher{fake: newFake(answerAtOnce)}})
	defer client.Close()
	if _, err := client.Do(t.Context(), get(ibmad.ClassPMA, 1, 0)); !errors.Is(err, errGuarded) {
		t.Errorf("got %v", err)
	}
}
