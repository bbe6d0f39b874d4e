package fleet

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"
)

// encoding names the format of a payload, and its version.
const encoding = "binary/tfbisect-1"

// The key is a text that a person chose, so deriving from it is made slow.
const derivationRounds = 200_000

var errForeign = errors.New("refusing a payload that was not encrypted with this " + KeyVariable)

// codec encrypts payloads with AES-256-GCM, and refuses any that it could not have written.
type codec struct {
	sealer cipher.AEAD
	naming []byte
}

func newCodec(key string) (*codec, error) {
	derived, err := pbkdf2.Key(sha256.New, key, []byte(encoding), derivationRounds, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(mac(derived, []byte("payloads")))
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	return &codec{sealer: sealer, naming: mac(derived, []byte("names"))}, err
}

func mac(key, content []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(content)
	return h.Sum(nil)
}

// converter compresses, and then encrypts.
func (c *codec) converter() converter.DataConverter {
	return converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), c, converter.NewZlibCodec(converter.ZlibCodecOptions{}))
}

// name identifies content without giving it away.
func (c *codec) name(content []byte) string { return hex.EncodeToString(mac(c.naming, content)[:16]) }

func (c *codec) Encode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	sealed := make([]*commonpb.Payload, len(payloads))
	for i, p := range payloads {
		plain, err := proto.Marshal(p)
		if err != nil {
			return nil, err
		}
		sealed[i] = &commonpb.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte(encoding)}, Data: c.sealer.Seal(nil, nil, plain, nil)}
	}
	return sealed, nil
}

func (c *codec) Decode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	opened := make([]*commonpb.Payload, len(payloads))
	for i, p := range payloads {
		plain, err := c.sealer.Open(nil, nil, p.GetData(), nil)
		if err != nil || string(p.GetMetadata()[converter.MetadataEncoding]) != encoding {
			return nil, errForeign
		}
		opened[i] = &commonpb.Payload{}
		if err := proto.Unmarshal(plain, opened[i]); err != nil {
			return nil, err
		}
	}
	return opened, nil
}
