# @package _global_
# One angle of view, with the equator bias. Give the pretrained MainNet as start_from.
defaults:
  - override /views: grid
  - override /net: densesal
  - override /bias: elevation
  - override /loss: kld
  - override /optim: yamanaka2023

select: kld
pipeline:
  panorama_height: ${scaled:64,256,800}
  map_height: ${scaled:32,128,800}
data:
  batch_size: ${scaled:2,2,1}
  # The loss on the merged sphere needs every view.
  views_per_batch: ${if_equal:${oc.select:model.supervise,sphere},views,${scaled:3,7,1},null}
  visits: ${scaled:1,4,${if_equal:${data.views_per_batch},1,26,1}}
  random_yaw: ${scaled:true,true,false}
trainer:
  max_epochs: ${scaled:1,3,5}
