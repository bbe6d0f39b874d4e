package testregistry

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"runtime"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"
)

// Platform is this machine's, as registries write it.
const Platform = runtime.GOOS + "_" + runtime.GOARCH

// Provider is a provider's release. The server has it under every host name.
type Provider struct {
	Source    string // namespace/type
	Version   string
	Archive   string   // a zip's path; by default it holds one small file that names the version and cannot run
	Protocols []string // "5.0" by default
	Platform  string   // of its only build; by default this machine's
	Signing   Signing
}

type providerRelease struct {
	Provider
	dir, filename, sumsName, checksum string
	keys                              []object
}

// AddProvider publishes the unpacked package in dir as a release of source, such as "hashicorp/random".
func (s *Server) AddProvider(source, version, dir string) {
	s.t.Helper()
	s.PublishProvider(Provider{Source: source, Version: version, Archive: Zip(s.t, filesIn(s.t, dir)...)})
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
	p.Platform = cmp.Or(p.Platform, Platform)
	r := providerRelease{
		Provider: p,
		dir:      "/files/" + p.Source + "/",
		filename: fmt.Sprintf("%s_%s_%s.zip", name, p.Version, p.Platform),
		sumsName: fmt.Sprintf("%s_%s_SHA256SUMS", name, p.Version),
		keys:     []object{},
	}
	r.checksum = s.publishSigned(r.dir, r.filename, r.sumsName, r.sumsName+".sig", p.Archive, p.Signing)
	if p.Signing != Unsigned {
		listed := s.key(Signed)
		if p.Signing == ExpiredKey {
			listed = s.key(ExpiredKey)
		}
		r.keys = append(r.keys, object{"key_id": listed.entity.PrimaryKey.KeyIdString(), "ascii_armor": listed.armor})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.providers[p.Source] = append(s.providers[p.Source], r)
}

func (s *Server) routeProviders(mux *http.ServeMux) {
	mux.Handle("GET /.well-known/terraform.json", s.api(false, func(*http.Request) any {
		return object{"providers.v1": "/v1/providers/", "modules.v1": "/v1/modules/"}
	}))
	for pattern, document := range map[string]func(*http.Request, []providerRelease) any{
		"/v1/providers/{namespace}/{type}":                                details,
		"/v1/providers/{namespace}/{type}/versions":                       versions,
		"/v1/providers/{namespace}/{type}/{version}/download/{os}/{arch}": download,
		"/mirror/{host}/{namespace}/{type}/index.json":                    mirrorIndex,
		"/mirror/{host}/{namespace}/{type}/{file}":                        mirrorRelease,
	} {
		mux.Handle("GET "+pattern, s.api(true, func(r *http.Request) any {
			if releases := s.providers[r.PathValue("namespace")+"/"+r.PathValue("type")]; len(releases) > 0 {
				return document(r, releases)
			}
			return nil
		}))
	}
}

func details(_ *http.Request, releases []providerRelease) any {
	return object{"source": "https://git.example.com/" + releases[0].Source}
}

func versions(_ *http.Request, releases []providerRelease) any {
	var list []object
	for _, p := range releases {
		goos, arch, _ := strings.Cut(p.Platform, "_")
		list = append(list, object{"version": p.Version, "protocols": p.Protocols, "platforms": []object{{"os": goos, "arch": arch}}})
	}
	return object{"versions": list}
}

func download(r *http.Request, releases []providerRelease) any {
	goos, arch := r.PathValue("os"), r.PathValue("arch")
	for _, p := range releases {
		if p.Version == r.PathValue("version") && p.Platform == goos+"_"+arch {
			return object{
				"protocols": p.Protocols, "os": goos, "arch": arch, "filename": p.filename, "shasum": p.checksum,
				"download_url":          p.dir + p.filename + "?signature=" + URLSecret,
				"shasums_url":           p.dir + p.sumsName,
				"shasums_signature_url": p.dir + p.sumsName + ".sig",
				"signing_keys":          object{"gpg_public_keys": p.keys},
			}
		}
	}
	return nil
}

// URLSecret is in the query of every link to a provider's zip, as the signature of a pre-signed URL would be.
const URLSecret = "s1gn3d-query"

func mirrorIndex(_ *http.Request, releases []providerRelease) any {
	list := object{}
	for _, p := range releases {
		list[p.Version] = object{}
	}
	return object{"versions": list}
}

func mirrorRelease(r *http.Request, releases []providerRelease) any {
	for _, p := range releases {
		if p.Version+".json" == r.PathValue("file") {
			// "terraform providers mirror" lists h1 hashes. What is no zip has none.
			hash, err := dirhash.HashZip(p.Archive, dirhash.Hash1)
			if err != nil {
				hash = "zh:" + p.checksum
			}
			build := object{"url": p.dir + p.filename + "?signature=" + URLSecret, "hashes": []string{hash}}
			return object{"archives": object{p.Platform: build}}
		}
	}
	return nil
}
