_target_: omnisal.sphere.direction_grid
step: ${scaled:90,45,45}
fov: 100
size: ${scaled:32,160,500}
