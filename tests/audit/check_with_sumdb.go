// Checks checkpoints and proofs, given as JSON on standard input, with Go's checksum database packages.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type claim struct {
	Key, Leaf, Checkpoint, Later string
	Seq                          int64
	Proof                        tlog.RecordProof
	Consistency                  tlog.TreeProof
}

func openCheckpoint(signed, key string) (tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return tree, err
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	if err != nil {
		return tree, err
	}
	lines := strings.Split(opened.Text, "\n")
	if tree.N, err = strconv.ParseInt(lines[1], 10, 64); err != nil {
		return tree, err
	}
	tree.Hash, err = tlog.ParseHash(lines[2])
	return tree, err
}

func check(c claim) error {
	tree, err := openCheckpoint(c.Checkpoint, c.Key)
	if err != nil {
		return err
	}
	if err := tlog.CheckRecord(c.Proof, tree.N, tree.Hash, c.Seq, tlog.RecordHash([]byte(c.Leaf))); err != nil {
		return err
	}
	later, err := openCheckpoint(c.Later, c.Key)
	if err != nil {
		return err
	}
	return tlog.CheckTree(c.Consistency, later.N, later.Hash, tree.N, tree.Hash)
}

func main() {
	var claims []claim
	if err := json.NewDecoder(os.Stdin).Decode(&claims); err != nil {
		panic(err)
	}
	for _, c := range claims {
		fmt.Println(check(c) == nil)
	}
}
