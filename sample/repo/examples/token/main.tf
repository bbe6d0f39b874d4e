module "token" {
  source = "../../modules/token"
}

output "token" {
  value = module.token.value
}
