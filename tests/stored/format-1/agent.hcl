data_dir = "/opt/consul"
encrypt = "stand-in"
performance { raft_multiplier = 1 }
