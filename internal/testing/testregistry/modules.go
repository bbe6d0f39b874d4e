package testregistry

import (
	"net/http"
	"path"
)

// AddModule publishes a version of the module NAMESPACE/NAME/SYSTEM.
func (s *Server) AddModule(name, version string, files ...File) {
	s.publish(modulePackage(name, version), Zip(s.t, files...))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.modules[name] = append(s.modules[name], version)
}

func modulePackage(name, version string) string { return "/packages/" + name + "/" + version + ".zip" }

func (s *Server) routeModules(mux *http.ServeMux) {
	const route = "GET /v1/modules/{namespace}/{name}/{system}/"
	nameOf := func(r *http.Request) string {
		return path.Join(r.PathValue("namespace"), r.PathValue("name"), r.PathValue("system"))
	}
	mux.Handle(route+"versions", s.api(true, func(r *http.Request) any {
		var versions []object
		for _, v := range s.modules[nameOf(r)] {
			versions = append(versions, object{"version": v})
		}
		if versions == nil {
			return nil
		}
		return object{"modules": []object{{"versions": versions}}}
	}))
	mux.HandleFunc(route+"{version}/download", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Terraform-Get", s.URL()+modulePackage(nameOf(r), r.PathValue("version")))
		s.api(true, func(*http.Request) any { return object{} })(w, r)
	})
}
