package ibmad_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
)

var (
	reports = ibmad.RequestKind{Class: ibmad.ClassSA, ClassVersion: 2, Method: ibmad.MethodReport}
	manager = ibmad.Endpoint{LID: 9, SL: 1, QP: ibmad.QP1}
)

// responder is a fake that takes requests too.
type responder struct {
	*fake
	claims    int
	refusal   error
	responses []ibmad.Packet
}

func (r *responder) Claim(ibmad.RequestKind) (ibmad.QP, error) {
	if r.refusal == nil {
		r.claims++
	}
	return 7, r.refusal
}

func (r *responder) Release(ibmad.RequestKind) error {
	r.claims--
	return nil
}

func (r *responder) Respond(p ibmad.Packet) error {
	r.responses = append(r.responses, p)
	return nil
}

func (r *responder) report(tid ibmad.TID) {
	header := ibmad.Header{BaseVersion: 1, Class: ibmad.ClassSA, ClassVersion: 2, Method: ibmad.MethodReport, TID: tid, Attribute: 2}
	mad := make([]byte, ibmad.Size)
	_, _ = header.AppendBinary(mad[:0])
	mad[56] = 0xaa
	r.incoming <- ibmad.Packet{Peer: manager, Data: mad}
}

func startResponder(t *testing.T) (*ibmad.Client, *responder) {
	t.Helper()
	r := &responder{fake: newFake(answerAtOnce)}
	client := ibmad.NewClient(r)
	t.Cleanup(func() { _ = client.Close() })
	return client, r
}

func listen(t *testing.T, client *ibmad.Client) *ibmad.Listener {
	t.Helper()
	l, err := client.Listen(reports)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestListenersShareAClaim(t *testing.T) {
	client, r := startResponder(t)
	listeners := []*ibmad.Listener{listen(t, client), listen(t, client)}
	r.report(1<<40 | 5)
	for i, l := range listeners {
		got, err := l.Next(t.Context())
		if err != nil || got.From != manager || got.Data[0] != 0xaa || l.QP() != 7 || r.claims != 1 {
			t.Fatalf("got %+v, %v, with %d claims", got, err, r.claims)
		}
		got.Data[0]++ // its own copy
		if err := l.Answer(got, ibmad.StatusBusy, nil, got.Data); err != nil {
			t.Fatal(err)
		}
		var header ibmad.Header
		sent := r.responses[i]
		_ = header.UnmarshalBinary(sent.Data)
		if sent.Peer != manager || header.TID != 1<<40|5 || header.Method != ibmad.MethodReportResp ||
			header.Status != ibmad.StatusBusy || sent.Data[56] != 0xab {
			t.Errorf("answered %+v to %+v", header, sent.Peer)
		}
		if err := errors.Join(l.Close(), l.Close()); err != nil {
			t.Error(err)
		}
		if _, err := l.Next(t.Context()); !errors.Is(err, ibmad.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
	if r.claims != 0 {
		t.Errorf("%d claims are left", r.claims)
	}
}

func TestSlowListenerStallsNothing(t *testing.T) {
	client, r := startResponder(t)
	l := listen(t, client)
	for tid := range ibmad.TID(2000) {
		r.report(tid)
	}
	if _, err := client.Do(t.Context(), get(ibmad.ClassPMA, 1, 0)); err != nil {
		t.Fatal(err)
	}
	if _, err := l.Next(t.Context()); !errors.Is(err, ibmad.ErrMissed) {
		t.Fatalf("got %v", err)
	}
	for tid := range ibmad.TID(1024) {
		if got, err := l.Next(t.Context()); err != nil || got.TID != tid {
			t.Fatalf("got TID %d, %v; want %d", got.TID, err, tid)
		}
	}
}

func TestListenerEndsWithItsClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := startResponder(t)
		l := listen(t, client)
		go func() {
			synctest.Wait()
			_ = client.Close()
		}()
		if _, err := l.Next(t.Context()); !errors.Is(err, ibmad.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestListenIsRefused(t *testing.T) {
	plain, _ := start(t, answerAtOnce)
	if _, err := plain.Listen(reports); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("on a plain transport: %v", err)
	}
	client, r := startResponder(t)
	if _, err := client.Listen(ibmad.RequestKind{Class: ibmad.ClassSA, Method: ibmad.MethodGetResp}); err == nil {
		t.Error("it listens for responses")
	}
	r.refusal = ibmad.ErrClaimed
	if _, err := client.Listen(reports); !errors.Is(err, ibmad.ErrClaimed) {
		t.Errorf("when claimed: %v", err)
	}
	r.refusal = nil
	listen(t, client)
	if r.claims != 1 {
		t.Errorf("%d claims after a refusal", r.claims)
	}
}
