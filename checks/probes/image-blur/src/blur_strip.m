function blur_strip(workers, edge, passes)
% One worker's strip of an image, blurred again and again by a two-dimensional convolution.
% The image is a plane wave, which a blur only dims, by a factor that is known.
  reach = 16;
  bell = exp(-(-reach:reach) .^ 2 / 32);
  bell = bell / sum(bell);
  kernel = bell' * bell;
  wave = 2 * pi / 256;
  [x, y] = meshgrid(1 - reach:edge + reach);
  strip = cos(wave * (x + y));
  inner = reach + 1:reach + edge;
  expected = strip(inner, inner) * sum(bell .* cos(wave * (-reach:reach))) ^ 2;

  worst = 0;
  started = tic;
  for pass = 1:passes
    blurred = conv2(strip, kernel, 'valid');
    worst = worst + sum(abs(blurred(:) - expected(:))) / numel(expected);
  end
  fprintf('image-blur: workers=%d error=%.3e seconds=%.6f done\n', workers, worst, toc(started));
end
