package testregistry

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// Signing is how a release's checksums are signed.
type Signing int

// The ways to sign.
const (
	Signed     Signing = iota // by the published key
	ExpiredKey                // by a key that has lapsed since, which a registry lists; see [Server.KeyFile] for a core
	WrongKey                  // by a key other than the published one
	Unsigned                  // a registry lists no key
)

type signingKey struct {
	entity *openpgp.Entity
	config *packet.Config
	armor  string
}

const year = 365 * 24 * time.Hour

// Keys take a while to make, so all servers share them.
var keys = map[Signing]func() (*signingKey, error){
	Signed:     sync.OnceValues(func() (*signingKey, error) { return newKey(time.Hour, 0) }),
	ExpiredKey: sync.OnceValues(func() (*signingKey, error) { return newKey(2*year, year) }),
	WrongKey:   sync.OnceValues(func() (*signingKey, error) { return newKey(time.Hour, 0) }),
}

// newKey makes an RSA key, which old cores can read too. It signs as of the moment when it was made.
func newKey(age, lifetime time.Duration) (*signingKey, error) {
	made := time.Now().Add(-age)
	config := &packet.Config{RSABits: 2048, Time: func() time.Time { return made }, KeyLifetimeSecs: uint32(lifetime.Seconds())}
	entity, err := openpgp.NewEntity("Test publisher", "", "publisher@example.com", config)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	w, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(entity.Serialize(w), w.Close()); err != nil {
		return nil, err
	}
	return &signingKey{entity, config, text.String()}, nil
}

func (s *Server) key(signing Signing) *signingKey {
	s.t.Helper()
	key, err := keys[signing]()
	check(s.t, err)
	return key
}

// listedKeys are those that a registry gives for a release that is signed in that way.
func (s *Server) listedKeys(signing Signing) []object {
	switch signing {
	case Unsigned:
		return []object{}
	case WrongKey:
		signing = Signed
	}
	key := s.key(signing)
	return []object{{"key_id": key.entity.PrimaryKey.KeyIdString(), "ascii_armor": key.armor}}
}

// KeyFile is a file with the public key that signs in that way.
func (s *Server) KeyFile(signing Signing) string {
	s.t.Helper()
	key := s.key(signing)
	return s.write(key.entity.PrimaryKey.KeyIdString()+".asc", []byte(key.armor))
}

// publishSigned serves an archive, a list of checksums and its signature at three paths. It gives the checksum.
func (s *Server) publishSigned(archivePath, sumsPath, signaturePath, archive string, signing Signing) string {
	s.t.Helper()
	f, err := os.Open(archive)
	check(s.t, err)
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	check(s.t, err)
	checksum := hex.EncodeToString(hash.Sum(nil))
	sums := []byte(checksum + "  " + path.Base(archivePath) + "\n")

	s.publish(archivePath, file(archive))
	s.publish(sumsPath, file(s.write(sumsPath, sums)))
	if signing != Unsigned {
		var signature bytes.Buffer
		key := s.key(signing)
		check(s.t, openpgp.DetachSign(&signature, key.entity, bytes.NewReader(sums), key.config))
		s.publish(signaturePath, file(s.write(signaturePath, signature.Bytes())))
	}
	return checksum
}
