terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 2.17" }
  }
}

provider "helm" {
  kubernetes {
    insecure = true
  }
}

variable "labels" {
  default = { team = "web", tier = "front" }
}

resource "helm_release" "app" {
  name  = "app"
  chart = "./chart"

  # One for each zone.
  set {
    name  = "replicas"
    value = "3"
  }

  dynamic "set" {
    for_each = var.labels
    content {
      name  = "labels.${set.key}"
      value = set.value
    }
  }

  set_list {
    name  = "zones"
    value = ["a", "b"]
  }

  postrender {
    binary_path = "cat"
  }
}

locals {
  chart = helm_release.app.metadata[0].chart
}

output "name" {
  value = helm_release.app.name
}
