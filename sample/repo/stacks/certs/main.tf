terraform {
  required_providers {
    tls = {
      source  = "hashicorp/tls"
      version = "~> 3.1"
    }
  }
}

resource "tls_private_key" "api" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_cert_request" "api" {
  key_algorithm   = "ECDSA"
  private_key_pem = tls_private_key.api.private_key_pem

  subject {
    common_name         = "api.test"
    organization        = "Example"
    organizational_unit = "Platform"
    street_address      = ["1 Main Street"]
    locality            = "Town"
    province            = "North"
    country             = "NL"
    postal_code         = "1000"
    serial_number       = "1"
  }
}
