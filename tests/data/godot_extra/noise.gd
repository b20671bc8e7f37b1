# Prints noise.json: hashes of what Godot makes of random seeds, sizes and parameters. Run it as a main scene's script.
extends Node

const KINDS = {"simplex": 0, "simplex_smooth": 1, "cellular": 2, "cell_value": 2, "perlin": 3, "value": 5}
const SEEDS = [0, -1, -42, 2147483647, -2147483648, 4294967295, 9007199254740993, 9223372036854775807, -9223372036854775807]

var rng := RandomNumberGenerator.new()

func between(low: float, high: float) -> float:
	return rng.randi_range(int(low * 1000), int(high * 1000)) / 1000.0

func make(noise_seed: int, kind: String, frequency: float, octaves: int, lacunarity := 2.0, gain := 0.5) -> FastNoiseLite:
	var noise := FastNoiseLite.new()
	noise.seed = noise_seed
	noise.noise_type = KINDS[kind]
	noise.cellular_return_type = 0 if kind == "cell_value" else 1
	noise.frequency = frequency
	noise.fractal_octaves = octaves
	noise.fractal_lacunarity = lacunarity
	noise.fractal_gain = gain
	return noise

func digest(p: Dictionary, digit: Callable) -> String:
	var rows := PackedStringArray()
	for y in p.height:
		var row := ""
		for x in p.width:
			row += str(digit.call(x, y))
		rows.append(row)
	return "\n".join(rows).sha256_text()

func noise_case(s: int, i: int, p: Dictionary) -> String:
	var far: int = [3, 1000, 16777000][i / 6 % 3]
	p.merge({"origin": [rng.randi_range(-far, far), rng.randi_range(-far, far)], "kind": KINDS.keys()[i % 6],
		"lacunarity": between(1, 2.2), "gain": between(0, 1.2)})
	p.octaves = rng.randi_range(1, 16 if far < 10000 else 6)
	var noise := make(s, p.kind, p.frequency, p.octaves, p.lacunarity, p.gain)
	var values := PackedFloat32Array()
	for y in p.height:
		for x in p.width:
			values.append(noise.get_noise_2d(p.origin[0] + x, p.origin[1] + y))
	return values.to_byte_array().hex_encode().sha256_text()

func terrain_case(s: int, i: int, p: Dictionary) -> String:
	p.merge({"noise": KINDS.keys()[i % 6], "lacunarity": between(1, 3), "gain": between(0.2, 0.8),
		"mix": between(0, 1) * (i / 6 % 2), "second_noise": KINDS.keys()[rng.randi() % 6], "second_frequency": between(0.01, 0.3),
		"ground_threshold": between(-0.3, 0.1), "water_threshold": between(-0.6, -0.3)})
	seed(s)
	var first := make(randi(), p.noise, p.frequency, p.octaves, p.lacunarity, p.gain)
	var second := make(randi(), p.second_noise, p.second_frequency, p.octaves, p.lacunarity, p.gain)
	return digest(p, func(x, y):
		var height := lerpf(first.get_noise_2d(x, y), second.get_noise_2d(x, y), p.mix)
		return 0 if height > p.ground_threshold else 1 if height > p.water_threshold else 2)

func world_case(s: int, _i: int, p: Dictionary) -> String:
	p.merge({"grass_threshold": between(-0.1, 0.2), "stone_threshold": between(-0.4, -0.1),
		"tree_threshold": between(-0.7, -0.4), "tree_frequency": between(0.02, 0.2)})
	var ground := make(s, "simplex_smooth", p.frequency, p.octaves)
	var trees := make(s + 9999, "cellular", p.tree_frequency, p.octaves)
	return digest(p, func(x, y):
		var height := ground.get_noise_2d(x, y)
		if height < p.grass_threshold:
			return 2 if height < p.stone_threshold else 1
		return 3 if trees.get_noise_2d(x, y) > p.tree_threshold else 0)

func overworld_case(s: int, i: int, p: Dictionary) -> String:
	var far: int = [30, 100000, 16777000][i % 3]
	p.merge({"origin": [rng.randi_range(-far, far), rng.randi_range(-far, far)],
		"grass_threshold": between(-0.1, 0.2), "water_threshold": between(-0.4, -0.1)})
	var ground := make(s, "simplex_smooth", p.frequency, p.octaves)
	return digest(p, func(x, y):
		var height := ground.get_noise_2d(p.origin[0] + x, p.origin[1] + y)
		return 0 if height > p.grass_threshold else 1 if height > p.water_threshold else 2)

func _ready() -> void:
	rng.seed = 1
	var lines := PackedStringArray()
	for what in ["noise", "terrain", "world", "overworld"]:
		for i in {"noise": 36, "terrain": 18}.get(what, 12):
			var s: int = SEEDS[i] if i < SEEDS.size() else rng.randi() << 32 | rng.randi()
			var p := {"width": rng.randi_range(1, 150), "height": rng.randi_range(1, 70),
				"frequency": between(0.005, 0.25), "octaves": rng.randi_range(1, 7)}
			var sha256: String = call(what + "_case", s, i, p)
			lines.append(JSON.stringify({"what": what, "seed": str(s), "parameters": p, "sha256": sha256}, "", false))
	print("[\n", ",\n".join(lines), "\n]")
	get_tree().quit()
