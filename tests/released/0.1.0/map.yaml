image: map.pgm
mode: trinary
resolution: 0.1016
origin: [17.245269452262864, 5.3585475910206615, 2.5934197786078093]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
