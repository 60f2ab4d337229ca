_target_: my_lab.net.TinyNet
width: 16
