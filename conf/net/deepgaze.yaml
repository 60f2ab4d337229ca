_target_: omnisal.nets.deepgaze.DeepGazeIIE
backbones: ${scaled:[test_resnet],[mobilenetv3_large_100.ra_in1k],[shapenet_c,tf_efficientnet_b5.aa_in1k,densenet201.tv_in1k,resnext50_32x4d.tv_in1k]}
pretrained: ${scaled:false,true,true}
heads: ${scaled:2,4,30}
downsample: ${scaled:1,1,2}
stride: ${scaled:8,16,32}
