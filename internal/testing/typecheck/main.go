// Command typecheck checks the types of packages as they are built for one platform:
//
//	typecheck windows amd64 ./cmd/tfbisect
//
// It reads their dependencies from source. go build and go vet compile them instead, which takes minutes for each
// platform while the build cache is empty.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: typecheck GOOS GOARCH PACKAGE...")
	}
	system, processor, patterns := os.Args[1], os.Args[2], os.Args[3:]
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.LoadAllSyntax &^ packages.NeedTypesInfo,
		Env:  append(os.Environ(), "GOOS="+system, "GOARCH="+processor),
	}, patterns...)
	if err != nil {
		log.Fatal(err)
	}
	if packages.PrintErrors(loaded) > 0 {
		log.Fatalf("the code does not build for %s on %s", system, processor)
	}
}
