package testregistry

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

// URLSecret is in the query of every link to a provider's zip, as the signature of a pre-signed URL would be.
const URLSecret = "s1gn3d-query"

// Provider is a provider's release. The server has it under every host name.
type Provider struct {
	Source    string // namespace/type
	Version   string
	Archive   string   // a zip's path; by default it holds one small file that names the version and cannot run
	Protocols []string // "5.0" by default
	Platform  string   // of its only build; by default this machine's
	Signing   Signing
}

// AddProvider publishes the unpacked package in dir as a release of source, such as "hashicorp/random".
func (s *Server) AddProvider(source, version, dir string) {
	s.t.Helper()
	entries, err := os.ReadDir(dir)
	check(s.t, err)
	var files []File
	for _, entry := range entries {
		files = append(files, open(s.t, entry.Name(), filepath.Join(dir, entry.Name())))
	}
	s.PublishProvider(Provider{Source: source, Version: version, Archive: Zip(s.t, files...)})
}

// PublishProvider is [Server.AddProvider] with every choice open.
func (s *Server) PublishProvider(p Provider) {
	s.t.Helper()
	name := "terraform-provider-" + path.Base(p.Source)
	if p.Archive == "" {
		p.Archive = Zip(s.t, Text(name+"_v"+p.Version, p.Version))
	}
	if p.Protocols == nil {
		p.Protocols = []string{"5.0"}
	}
	platform := cmp.Or(p.Platform, store.Platform)
	goos, arch, _ := strings.Cut(platform, "_")
	stem := fmt.Sprintf("/files/%s/%s_%s_", p.Source, name, p.Version)
	zip, sums := stem+platform+".zip", stem+"SHA256SUMS"
	checksum := s.publishSigned(zip, sums, sums+".sig", p.Archive, p.Signing)
	link := zip + "?signature=" + URLSecret

	api := "/v1/providers/" + p.Source
	s.publish(api, document(object{"source": "https://git.example.com/" + p.Source}))
	entry := object{"version": p.Version, "protocols": p.Protocols, "platforms": []object{{"os": goos, "arch": arch}}}
	s.publish(api+"/versions", document(object{"versions": values(s.enter(api, p.Version, entry))}))
	s.publish(path.Join(api, p.Version, "download", goos, arch), document(object{
		"protocols": p.Protocols, "os": goos, "arch": arch, "filename": path.Base(zip), "shasum": checksum,
		"download_url": link, "shasums_url": sums, "shasums_signature_url": sums + ".sig",
		"signing_keys": object{"gpg_public_keys": s.listedKeys(p.Signing)},
	}))

	mirror := "/mirror/" + p.Source
	s.publish(mirror+"/index.json", document(object{"versions": s.enter(mirror, p.Version, object{})}))
	s.publish(mirror+"/"+p.Version+".json", func(w http.ResponseWriter, r *http.Request) {
		// "terraform providers mirror" lists h1 hashes. What is no zip has none.
		hash, err := dirhash.HashZip(p.Archive, dirhash.Hash1)
		if err != nil {
			hash = "zh:" + checksum
		}
		document(object{"archives": object{platform: object{"url": link, "hashes": []string{hash}}}})(w, r)
	})
}

// AddModule publishes a version of the module NAMESPACE/NAME/SYSTEM.
func (s *Server) AddModule(name, version string, files ...File) {
	api, zip := "/v1/modules/"+name, "/packages/"+name+"/"+version+".zip"
	s.publish(zip, file(Zip(s.t, files...)))
	s.publish(api+"/versions", document(object{"modules": []object{{"versions": values(s.enter(api, version, object{"version": version}))}}}))
	s.publish(api+"/"+version+"/download", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Terraform-Get", s.URL()+zip)
		document(object{})(w, r)
	})
}

// Core is a release of Terraform or OpenTofu.
type Core struct {
	Core     release.Core
	Version  string
	Archive  string // a zip for Terraform, a .tar.gz for OpenTofu; by default it holds one small file that names the version
	Platform string // of its only build; by default this machine's
	Signing  Signing
}

// AddCore publishes an executable as a release of the core.
func (s *Server) AddCore(core release.Core, version, executable string) {
	s.t.Helper()
	s.PublishCore(Core{Core: core, Version: version, Archive: s.pack(core, open(s.t, store.Executable(core.Command()), executable))})
}

// PublishCore is [Server.AddCore] with every choice open.
func (s *Server) PublishCore(c Core) {
	s.t.Helper()
	if c.Archive == "" {
		c.Archive = s.pack(c.Core, Text(store.Executable(c.Core.Command()), c.Version))
	}
	platform := cmp.Or(c.Platform, store.Platform)
	stem := c.Core.Command() + "_" + c.Version + "_"
	archive, sums := stem+platform+".tar.gz", stem+"SHA256SUMS"
	if strings.HasSuffix(c.Archive, ".zip") {
		archive = stem + platform + ".zip"
	}
	if c.Core == release.OpenTofu {
		dir := "/tofu/v" + c.Version + "/"
		s.publishSigned(dir+archive, dir+sums, dir+sums+".gpgsig", c.Archive, c.Signing)
		entry := object{"id": c.Version, "files": []string{archive, sums, sums + ".gpgsig"}}
		s.publish("/tofu/api.json", document(object{"versions": values(s.enter("tofu", c.Version, entry))}))
		return
	}
	dir := "/terraform/" + c.Version + "/"
	s.publishSigned(dir+archive, dir+sums, dir+sums+".sig", c.Archive, c.Signing)
	goos, arch, _ := strings.Cut(platform, "_")
	entry := object{
		"name": "terraform", "version": c.Version, "shasums": sums, "shasums_signature": sums + ".sig",
		"builds": []object{{"os": goos, "arch": arch, "filename": archive, "url": s.URL() + dir + archive}},
	}
	s.publish(dir+"index.json", document(entry))
	s.publish("/terraform/index.json", document(object{"name": "terraform", "versions": s.enter("terraform", c.Version, entry)}))
}

func (s *Server) pack(core release.Core, executable File) string {
	s.t.Helper()
	if core == release.OpenTofu {
		return Tarball(s.t, executable)
	}
	return Zip(s.t, executable)
}

// enter adds a version to one of the server's lists, and returns a copy of that list.
func (s *Server) enter(list, version string, entry object) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lists[list] == nil {
		s.lists[list] = object{}
	}
	s.lists[list][version] = entry
	return maps.Clone(s.lists[list])
}

// values come in no order, since no protocol promises one.
func values(list object) []any { return slices.Collect(maps.Values(list)) }
