variables = { name = "guard-${trial.id}" }
