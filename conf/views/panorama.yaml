_target_: omnisal.sphere.WholePanorama
size: ${scaled:64,384,384}
margin: ${scaled:16,64,64}
