_target_: omnisal.nets.dino.DinoNet
backbone: ${scaled:untrained,vit_base_patch14_reg4_dinov2.lvd142m,vit_base_patch14_reg4_dinov2.lvd142m}
blocks: ${scaled:[0,1],[3,5,7,9,11],[3,5,7,9,11]}
components: ${scaled:8,256,256}
width: ${scaled:8,128,128}
dropout: 0.25
members: 1
