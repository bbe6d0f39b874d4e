package testregistry

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

// Core is a release of Terraform or OpenTofu.
type Core struct {
	Core     release.Core
	Version  string
	Archive  string // a zip for Terraform, a .tar.gz for OpenTofu; by default it holds one small file that names the version
	Platform string // of its only build; by default this machine's
	Signing  Signing
}

type coreRelease struct {
	Core
	dir, filename, sumsName, signatureName string
}

// AddCore publishes an executable as a release of the core.
func (s *Server) AddCore(core release.Core, version, executable string) {
	s.t.Helper()
	s.PublishCore(Core{Core: core, Version: version, Archive: s.pack(core, open(s.t, executableName(core), executable))})
}

// PublishCore is [Server.AddCore] with every choice open.
func (s *Server) PublishCore(c Core) {
	s.t.Helper()
	if c.Archive == "" {
		c.Archive = s.pack(c.Core, Text(executableName(c.Core), c.Version))
	}
	c.Platform = cmp.Or(c.Platform, Platform)
	stem := c.Core.Command() + "_" + c.Version + "_"
	r := coreRelease{c, "/terraform/" + c.Version + "/", stem + c.Platform + ".zip", stem + "SHA256SUMS", stem + "SHA256SUMS.sig"}
	if c.Core == release.OpenTofu {
		r = coreRelease{c, "/tofu/v" + c.Version + "/", stem + c.Platform + ".tar.gz", stem + "SHA256SUMS", stem + "SHA256SUMS.gpgsig"}
	}
	if strings.HasSuffix(c.Archive, ".zip") {
		r.filename = stem + c.Platform + ".zip"
	}
	s.publishSigned(r.dir, r.filename, r.sumsName, r.signatureName, c.Archive, c.Signing)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cores = append(s.cores, r)
}

func (s *Server) pack(core release.Core, executable File) string {
	s.t.Helper()
	if core == release.OpenTofu {
		return Tarball(s.t, executable)
	}
	return Zip(s.t, executable)
}

func executableName(core release.Core) string {
	if runtime.GOOS == "windows" {
		return core.Command() + ".exe"
	}
	return core.Command()
}

func (s *Server) routeCores(mux *http.ServeMux) {
	mux.Handle("GET /terraform/index.json", s.api(false, func(*http.Request) any {
		return object{"name": "terraform", "versions": s.terraformReleases()}
	}))
	mux.Handle("GET /terraform/{version}/index.json", s.api(false, func(r *http.Request) any {
		return s.terraformReleases()[r.PathValue("version")]
	}))
	mux.Handle("GET /tofu/api.json", s.api(false, func(*http.Request) any {
		list := []object{}
		for _, c := range s.cores {
			if c.Core.Core == release.OpenTofu {
				list = append(list, object{"id": c.Version, "files": []string{c.filename, c.sumsName, c.signatureName}})
			}
		}
		return object{"versions": list}
	}))
}

func (s *Server) terraformReleases() object {
	list := object{}
	for _, c := range s.cores {
		if c.Core.Core != release.OpenTofu {
			goos, arch, _ := strings.Cut(c.Platform, "_")
			list[c.Version] = object{
				"name": "terraform", "version": c.Version, "shasums": c.sumsName, "shasums_signature": c.signatureName,
				"builds": []object{{"os": goos, "arch": arch, "filename": c.filename, "url": fmt.Sprint(s.URL(), c.dir, c.filename)}},
			}
		}
	}
	return list
}
