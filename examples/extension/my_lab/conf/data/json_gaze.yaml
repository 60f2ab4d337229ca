defaults: [panoramas, _self_]
_target_: my_lab.data.JsonGaze
