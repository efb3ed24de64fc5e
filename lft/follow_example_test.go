package lft_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
)

// Keep a routing file right while a cable is pulled.
func ExampleFollow() {
	fabric := sim.New(sim.FatTree(16, 8))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	folder, err := os.MkdirTemp("", "routes")
	if err != nil {
		log.Print(err)
		return
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "lfts.dump")

	// On a real fabric, this sends SIGHUP to "opensm -R file -U lfts.dump".
	reload := func(context.Context) error {
		text, err := os.Open(file)
		if err != nil {
			return err
		}
		defer text.Close()
		tables, _, err := lft.Load(text, fabric.Topology())
		if err == nil {
			fabric.SetTables(tables)
		}
		return err
	}

	cable := fabric.Node("leaf-03").Port(5)
	for event, err := range lft.Follow(context.Background(), client, sa.NewCache(client), file, reload) {
		if err != nil {
			log.Print(err)
			return
		}
		switch event.Kind {
		case lft.Warning:
			log.Print(event.Err)
		case lft.Published:
			inUse := event.Tables.Of(cable.Node).NumLIDs(cable.Num) > 0
			fmt.Printf("published; %v is in use: %v\n", cable, inUse)
			if !inUse {
				return
			}
			fabric.Disconnect(cable)
		}
	}
	// Output:
	// published; leaf-03[5] is in use: true
	// published; leaf-03[5] is in use: false
}
