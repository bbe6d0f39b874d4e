terraform {
  required_providers {
    random = {
      source  = "hashicorp/random"
      version = ">= 3.1.0"
    }
  }
}

resource "random_string" "this" {
  length  = 16
  numeric = false
}

output "value" {
  value = random_string.this.result
}
