# Progress bars would fill the log of a slow machine.
withr::local_options(cli.progress_show_after = Inf, .local_envir = teardown_env())
