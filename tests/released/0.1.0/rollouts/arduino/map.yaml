image: map.pgm
mode: trinary
resolution: 0.1016
origin: [-8.382, -8.382, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
