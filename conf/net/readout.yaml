_target_: omnisal.nets.readout.ReadoutNet
backbone: ${scaled:test_resnet,mobilenetv3_large_100.ra_in1k,mobilenetv3_large_100.ra_in1k}
pretrained: ${scaled:false,true,true}
frozen: false
levels: null
width: ${scaled:8,64,64}
dropout: 0.0
