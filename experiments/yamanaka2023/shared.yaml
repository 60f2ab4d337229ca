# Runs that several tables use. `@name` stands for a run's model.
protocol: odisal
runs:
  densesal: experiment=yamanaka2023/pretrain net=densesal seed=0
  dpnsal: experiment=yamanaka2023/pretrain net=dpnsal seed=0
  deepgaze: experiment=yamanaka2023/pretrain net=deepgaze seed=0
  untuned: experiment=yamanaka2023/single start_from=@densesal bias=none trainer.max_epochs=0 seed=0
  untuned_multi_bias: experiment=yamanaka2023/single start_from=@densesal model.freeze_net=true
  no_bias: experiment=yamanaka2023/single start_from=@densesal bias=none
  single_bias: experiment=yamanaka2023/single start_from=@densesal bias=single
  sav: experiment=yamanaka2023/single start_from=@densesal
  mav: experiment=yamanaka2023/multi start_from=@densesal
