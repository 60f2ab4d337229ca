_target_: omnisal.nets.salgan.SalGAN
backbone: ${scaled:test_resnet,mobilenetv3_large_100.ra_in1k,vgg16.tv_in1k}
pretrained: ${scaled:false,true,true}
width: ${scaled:2,8,64}
frozen_stride: 4
# True to start from imported Lasagne weights.
caffe_input: false
