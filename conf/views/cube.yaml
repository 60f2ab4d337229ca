_target_: omnisal.sphere.cube
step: ${scaled:90,90,45}
fov: 90
size: ${scaled:32,160,256}
